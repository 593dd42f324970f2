package format

// Unreturned is the duration of a call whose thread or process ended inside it,
// or that was still running when recording ended.
const Unreturned = -1

// IsError reports whether a call's status is a failure. Level Zero also answers
// questions with its status: ZE_RESULT_NOT_READY, QUERY_TRUE and QUERY_FALSE.
func IsError(status int32) bool {
	return status&^1 != 0 && status&^1 != 0x78000022
}
