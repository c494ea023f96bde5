package spill

import "github.com/dfd-sql/dfd/internal/exec/pipe"

// Paged runs work with a copy of task whose large blocks lie on disk, as
// memory.Account.Paged explains. They are all freed when it returns.
func Paged(task *pipe.Task, work func(paged *pipe.Task) error) error {
	paged, closePaged, err := OpenPaged(task)
	if err != nil {
		return err
	}
	defer closePaged()
	return work(paged)
}

// OpenPaged is [Paged] for a caller that frees the blocks when it likes.
func OpenPaged(task *pipe.Task) (_ *pipe.Task, closePaged func(), err error) {
	file := FileFor(task)
	if err := file.create(); err != nil {
		return nil, nil, diskError(err)
	}
	paged := *task
	if paged.Memory, err = task.Memory.Paged(file.file, task.Spilled); err != nil {
		file.Close()
		return nil, nil, err
	}
	return &paged, func() {
		paged.Memory.Close()
		file.Close()
	}, nil
}
