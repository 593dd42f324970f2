package chrome

// ViewFlags are cl_tracer's flags for its four views, which both commands take.
var ViewFlags = []struct {
	View        Views
	Name, Usage string
}{
	{Calls, "chrome-call-logging", "Chrome JSON with the calls, a row for each thread"},
	{Queues, "chrome-device-timeline", "Chrome JSON with the commands, a row for each queue"},
	{Kernels, "chrome-kernel-timeline", "Chrome JSON with the commands, a row for each name"},
	{Stages, "chrome-device-stages", "Chrome JSON with each command as queued, submitted and executed"},
}
