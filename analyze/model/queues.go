package model

import "ptitrace/analyze"

// Queue is a queue as calls know it: by its handle. Drivers use the handles of released
// queues again, so it stands for all the queues of Run.Queues that had one handle in one process.
type Queue struct {
	// ID is that of the first of them. Queue 0 stands for those that the trace does not describe.
	ID uint32
	// InOrder is set if each of them ran its commands one after another.
	InOrder bool
}

// queueHandle is how a call names a queue.
type queueHandle struct {
	process uint32
	handle  uint64
}

// Queues returns the Queue of each element of Run.Queues.
func Queues(run *analyze.Run) []*Queue {
	byHandle := queuesByHandle(run)
	queues := []*Queue{{}}
	for _, q := range run.Queues[1:] {
		queues = append(queues, byHandle[queueHandle{q.Process, q.Handle}])
	}
	return queues
}

func queuesByHandle(run *analyze.Run) map[queueHandle]*Queue {
	queues := map[queueHandle]*Queue{}
	for _, q := range run.Queues[1:] {
		key := queueHandle{q.Process, q.Handle}
		if queues[key] == nil {
			queues[key] = &Queue{ID: q.ID, InOrder: true}
		}
		if q.OutOfOrder {
			queues[key].InOrder = false
		}
	}
	return queues
}
