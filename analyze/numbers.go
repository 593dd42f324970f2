package analyze

// DeviceNumbers gives, by ID, each device's number within its process, counted from 1. Unlike an ID,
// the number does not depend on which other traces are opened. The unknown device has 0.
func (r *Run) DeviceNumbers() []int32 {
	return r.numberInProcess(len(r.Devices), func(id int) uint32 { return r.Devices[id].Process })
}

// QueueNumbers is DeviceNumbers for queues.
func (r *Run) QueueNumbers() []int32 {
	return r.numberInProcess(len(r.Queues), func(id int) uint32 { return r.Queues[id].Process })
}

func (r *Run) numberInProcess(ids int, processOf func(id int) uint32) []int32 {
	numbers := make([]int32, ids)
	counts := make([]int32, len(r.Processes))
	for id := 1; id < ids; id++ {
		counts[processOf(id)]++
		numbers[id] = counts[processOf(id)]
	}
	return numbers
}
