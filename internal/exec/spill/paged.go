package spill

import "github.com/dfd-sql/dfd/internal/exec/pipe"

// Paged runs work with a copy of task whose large blocks lie on disk, as
// memory.Account.Paged explains. They are all freed when it returns.
func Paged(task *pipe.Task, work func(paged *pipe.Task) error) (err error) {
	file := FileFor(task)
	defer file.Close()
	if err := file.create(); err != nil {
		return diskError(err)
	}
	paged := *task
	if paged.Memory, err = task.Memory.Paged(file.file, task.Spilled); err != nil {
		return err
	}
	defer paged.Memory.Close()
	return work(&paged)
}
