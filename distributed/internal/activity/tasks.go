package activity

import "slices"

// This file has what a record knows of tasks that were not as planned.

// SetTasks says how many tasks a stage has by now.
func (r *Record) SetTasks(stage, tasks int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	readings := make([]Reading, tasks)
	copy(readings, r.readings[stage])
	r.readings[stage] = readings
}

// Tasks returns how many tasks a stage has.
func (r *Record) Tasks(stage int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.readings[stage])
}

// Forget drops the reading of a task whose work was lost.
func (r *Record) Forget(stage, task int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readings[stage][task] = Reading{}
}

// Note records, for people, how a stage departed from the plan.
func (r *Record) Note(stage int, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes[stage] = append(r.notes[stage], text)
}

// Notes returns those of a stage.
func (r *Record) Notes(stage int) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.notes[stage])
}

// RowsByTask returns how many rows each task of a stage has read, from tables and from other stages.
func (r *Record) RowsByTask(stage int) []int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	operators := make([]Operator, len(r.outline))
	var rows []int64
	for _, reading := range r.readings[stage] {
		rows = append(rows, r.count(reading, operators).RowsIn)
	}
	return rows
}
