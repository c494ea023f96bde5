package execution

import "github.com/dfd-sql/dfd/internal/plan"

// recaller takes a scan's last splits away from a slow node.
//
// A task gets several splits at a time. If it then turns out slow, it still has
// those when the others run out. So before a task is told that the scan is at its end,
// the others are asked to give back what they have not begun, and that is dealt anew.
type recaller struct {
	*dealer
	send func(task int, m message)
	// held is the most splits that each task may have waiting.
	held []int
	// pending counts the recalls that have not been answered, and waiting has the requests that wait for them.
	pending int
	waiting []wantSplits
}

func newRecaller(d *dealer, send func(task int, m message)) *recaller {
	return &recaller{dealer: d, send: send, held: make([]int, len(d.kept))}
}

// request answers a task now, or once splits have come back.
func (r *recaller) request(want wantSplits) {
	r.held[want.Task] = want.Held
	r.waiting = append(r.waiting, want)
	r.serve()
}

// takeBack takes in the answer to a recall.
func (r *recaller) takeBack(splits []plan.Split) {
	r.pending--
	r.rest.add(splits)
	r.serve()
}

func (r *recaller) serve() {
	for len(r.waiting) > 0 {
		want := r.waiting[0]
		if r.ended && r.rest.count == 0 && r.kept[want.Task] == nil {
			for _, task := range r.hoarders(want.Task) {
				r.held[task] = 0
				r.pending++
				r.send(task, recall{Scan: want.Scan, Task: task})
			}
			if r.pending > 0 {
				return
			}
		}
		r.waiting = r.waiting[1:]
		g := r.deal(want)
		r.held[want.Task] += len(g.Splits)
		// Somebody must still be asking whenever splits can come back.
		g.Last = g.Last && r.pending == 0 && len(r.hoarders(want.Task)) == 0
		r.send(want.Task, g)
	}
}

// hoarders returns the tasks, apart from one, that may have more than their next split.
func (r *recaller) hoarders(except int) (tasks []int) {
	for task, held := range r.held {
		if task != except && held > 1 {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// giveBack answers a recall.
func (f *feed) giveBack() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.task.share.send(returned{Scan: f.scan.ID, Splits: f.splits})
	f.splits = nil
}
