// The exports through which a loader fetches the driver's functions.
#include "driver.h"

// The headers declare some of these names with types of their own, hence the assembler names.
#define EXPORT(name, body) \
	__attribute__((visibility("default"))) ze_result_t name(ze_api_version_t, void *) __asm__(#name "ProcAddrTable"); \
	ze_result_t name(ze_api_version_t version, void *table) { \
		body; \
		return ZE_RESULT_SUCCESS; \
	}
#define FILLED(name, fill) EXPORT(name, fill(table, version))
#define EMPTY(name) EXPORT(name, )

FILLED(zeGetGlobal, fill_global)
FILLED(zeGetDriver, fill_driver)
FILLED(zeGetDevice, fill_device)
FILLED(zeGetContext, fill_context)
FILLED(zeGetCommandQueue, fill_command_queue)
FILLED(zeGetCommandList, fill_command_list)
FILLED(zeGetCommandListExp, fill_command_list_exp)
FILLED(zeGetMem, fill_mem)
FILLED(zeGetFence, fill_fence)
FILLED(zeGetEventPool, fill_event_pool)
FILLED(zeGetEvent, fill_event)
FILLED(zeGetModule, fill_module)
FILLED(zeGetModuleBuildLog, fill_module_build_log)
FILLED(zeGetKernel, fill_kernel)
FILLED(zeGetImage, fill_image)
FILLED(zeGetGraph, fill_graph)
FILLED(zeGetExecutableGraph, fill_executable_graph)
FILLED(zerGetGlobal, fill_runtime)

// Loaders refuse a driver that lacks one of these.
EMPTY(zeGetDeviceExp) EMPTY(zeGetEventExp) EMPTY(zeGetFabricEdgeExp) EMPTY(zeGetFabricVertexExp)
EMPTY(zeGetImageExp) EMPTY(zeGetKernelExp) EMPTY(zeGetPhysicalMem) EMPTY(zeGetSampler) EMPTY(zeGetVirtualMem)
EMPTY(zetGetCommandList) EMPTY(zetGetContext) EMPTY(zetGetDebug) EMPTY(zetGetDevice) EMPTY(zetGetKernel)
EMPTY(zetGetMetric) EMPTY(zetGetMetricGroup) EMPTY(zetGetMetricGroupExp) EMPTY(zetGetMetricQuery)
EMPTY(zetGetMetricQueryPool) EMPTY(zetGetMetricStreamer) EMPTY(zetGetModule) EMPTY(zetGetTracerExp)
EMPTY(zesGetDevice) EMPTY(zesGetDiagnostics) EMPTY(zesGetDriver) EMPTY(zesGetEngine) EMPTY(zesGetFabricPort)
EMPTY(zesGetFan) EMPTY(zesGetFirmware) EMPTY(zesGetFrequency) EMPTY(zesGetLed) EMPTY(zesGetMemory)
EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower) EMPTY(zesGetPsu) EMPTY(zesGetRas) EMPTY(zesGetScheduler)
EMPTY(zesGetStandby) EMPTY(zesGetTemperature)
