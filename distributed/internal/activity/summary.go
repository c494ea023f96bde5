package activity

import "time"

// Progress is how far a query has got.
type Progress struct {
	// RowsDone of the RowsToDo in its tables have been read or ruled out.
	RowsDone, RowsToDo           float64
	ScannedBytes, ExchangedBytes int64
}

// Profile is a query's plan, with what was measured of it.
type Profile struct {
	Operators []Operator
	Tasks     []TaskProfile
}

// Operator is a node of the plan, with its sums over the tasks of its stage.
type Operator struct {
	// Number counts from 1. Parent is 0 for the top of a stage.
	Stage, Number, Parent int
	// Sender is the stage that an exchange reads. It is 0 for anything else.
	Sender        int
	Title, Detail string
	Expected      float64

	Ran         bool
	Rows, Bytes int64
	// Time leaves out that of the inputs.
	Time time.Duration
}

// TaskProfile is a task that has started.
type TaskProfile struct {
	Stage, Task int
	Node        string
	Started     time.Time
	Ended       bool
	// Busy is the part of Elapsed in which it waited for no other task.
	Elapsed, Busy   time.Duration
	RowsIn, RowsOut int64
}

// Progress sums up the latest readings.
func (r *Record) Progress() (p Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readLocal()
	for _, tasks := range r.readings {
		for _, reading := range tasks {
			scanned, received := reading.bytes()
			p.ScannedBytes, p.ExchangedBytes = p.ScannedBytes+scanned, p.ExchangedBytes+received
		}
	}
	for _, o := range r.outline {
		read, ended := 0.0, true
		for _, reading := range r.readings[o.Stage] {
			m, began := reading.Metrics[o.id]
			read += float64(m.RowsRead)
			ended = ended && (reading.Ended || began && m.Running == 0)
		}
		if ended || read > o.tableRows {
			read = o.tableRows
		}
		p.RowsDone, p.RowsToDo = p.RowsDone+read, p.RowsToDo+o.tableRows
	}
	return p
}

// Profile returns the plan with the latest readings.
func (r *Record) Profile() (p Profile) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readLocal()
	for _, o := range r.outline {
		p.Operators = append(p.Operators, o.Operator)
	}
	for _, tasks := range r.readings {
		for _, reading := range tasks {
			if !reading.Started.IsZero() {
				p.Tasks = append(p.Tasks, r.count(reading, p.Operators))
			}
		}
	}
	for i := range p.Operators {
		p.Operators[i].Time = max(0, p.Operators[i].Time)
	}
	return p
}

// count adds a task's reading to operators, and sums it up.
func (r *Record) count(reading Reading, operators []Operator) TaskProfile {
	task := TaskProfile{
		Stage: reading.Stage, Task: reading.Task, Node: reading.Node,
		Started: reading.Started, Ended: reading.Ended, Elapsed: reading.Elapsed,
	}
	for i, o := range r.outline {
		m, ran := reading.Metrics[o.id]
		if !ran || o.Stage != reading.Stage {
			continue
		}
		sum := &operators[i]
		sum.Ran = true
		sum.Rows += m.Rows
		sum.Bytes += m.Bytes + m.BytesReceived
		sum.Time += m.Time
		task.RowsIn += m.RowsRead
		if o.Parent == 0 {
			task.RowsOut, task.Busy = m.Rows, task.Busy+m.Time
		} else {
			operators[o.Parent-1].Time -= m.Time
		}
		if o.Sender != 0 {
			task.RowsIn, task.Busy = task.RowsIn+m.Rows, task.Busy-m.Time
		}
	}
	task.Busy = max(0, task.Busy)
	return task
}
