package spirv

// The opcodes that the rewriter acts on. opcodes.txt has those that it only prints.
const (
	opName                = 5
	opString              = 7
	opLine                = 8
	opExtInstImport       = 11
	opExtInst             = 12
	opMemoryModel         = 14
	opEntryPoint          = 15
	opExecutionMode       = 16
	opCapability          = 17
	opTypeVoid            = 19
	opTypeBool            = 20
	opTypeInt             = 21
	opTypeFloat           = 22
	opTypeVector          = 23
	opTypeImage           = 25
	opTypeSampler         = 26
	opTypeArray           = 28
	opTypeStruct          = 30
	opTypePointer         = 32
	opTypeFunction        = 33
	opTypeForwardPointer  = 39
	opConstantTrue        = 41
	opConstantFalse       = 42
	opConstant            = 43
	opConstantNull        = 46
	opSpecConstantTrue    = 48
	opSpecConstantFalse   = 49
	opSpecConstant        = 50
	opFunction            = 54
	opFunctionParameter   = 55
	opFunctionEnd         = 56
	opFunctionCall        = 57
	opVariable            = 59
	opLoad                = 61
	opStore               = 62
	opInBoundsPtrAccess   = 70
	opDecorate            = 71
	opCompositeExtract    = 81
	opUConvert            = 113
	opBitcast             = 124
	opIAdd                = 128
	opISub                = 130
	opIMul                = 132
	opSelect              = 169
	opINotEqual           = 171
	opShiftLeftLogical    = 196
	opBitwiseOr           = 197
	opBitwiseAnd          = 199
	opAtomicIAdd          = 234
	opLoopMerge           = 246
	opSelectionMerge      = 247
	opLabel               = 248
	opBranch              = 249
	opBranchConditional   = 250
	opSwitch              = 251
	opReturn              = 253
	opReturnValue         = 254
	opUnreachable         = 255
	opNoLine              = 317
	opExecutionModeID     = 331
	opFunctionPointerCall = 5601
	opLoopControlINTEL    = 5887
)

// Enumerants.
const (
	capabilityLinkage      = 5
	capabilityInt64        = 11
	capabilityInt64Atomics = 12
	capabilityInt16        = 22
	capabilityInt8         = 39
	addressingPhysical32   = 1
	addressingPhysical64   = 2
	storageInput           = 1
	storageGlobal          = 5
	storageFunction        = 7
	decorationSpecID       = 1
	decorationBuiltIn      = 11
	decorationConstant     = 22
	decorationLinkage      = 41
	linkageImport          = 1
	builtInWorkgroupID     = 26
	builtInGlobalID        = 28
	builtInGlobalSize      = 31
	builtInGlobalOffset    = 33
	scopeDevice            = 1
	controlInline          = 1
	// controlNoSideEffects is Pure and Const, which a function that counts no longer is.
	controlNoSideEffects = 4 | 8
)

// fewestOperands lets the rest of the package index operands without checks.
var fewestOperands = map[uint16]int{
	opName: 2, opString: 2, opLine: 3, opExtInstImport: 2, opExtInst: 4, opMemoryModel: 2, opEntryPoint: 3,
	opExecutionMode: 2, opExecutionModeID: 2, opCapability: 1, opTypeInt: 3, opTypeFloat: 2, opTypeVector: 3,
	opTypeArray: 3, opTypePointer: 3, opTypeFunction: 2, opConstantTrue: 2, opConstantFalse: 2, opConstant: 3,
	opConstantNull: 2, opFunction: 4, opFunctionParameter: 2, opFunctionCall: 3, opVariable: 3, opDecorate: 2,
	opLabel: 1, opBranch: 1, opBranchConditional: 3, opSwitch: 2,
}
