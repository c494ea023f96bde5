package warehouse

import (
	"context"
	"errors"
	"io/fs"
)

const (
	// A checkpoint is due after so many commits or bytes, or more if checkpoints
	// are large, so that their cost per commit stays bounded.
	checkpointCommits = 512
	checkpointBytes   = 8 << 20
	// commitWeight is the bytes of a checkpoint that cost as much as reading one commit.
	commitWeight = 4 << 10
)

// Checkpoint saves the newest state, if enough has happened since the last time.
func (l *Log[S]) Checkpoint(ctx context.Context) error {
	l.tidying.Lock()
	defer l.tidying.Unlock()
	head := l.head.Load()
	commits := uint64(max(l.checkpointEvery, l.checkpointSize/commitWeight))
	if head.Number < l.saved.Number+commits && head.size < l.saved.size+max(checkpointBytes, l.checkpointSize) {
		return nil
	}
	last, err := l.last(ctx, checkpointFolder)
	if err != nil {
		return err
	}
	if last <= l.saved.Number { // else another node has seen to it
		return l.save(ctx, head)
	}
	l.saved = &Version[S]{Number: last, size: head.size}
	return nil
}

// CheckpointNow saves the newest state, and returns it.
func (l *Log[S]) CheckpointNow(ctx context.Context) (*Version[S], error) {
	l.tidying.Lock()
	defer l.tidying.Unlock()
	pin := l.Pin(ctx) // It keeps the floor from passing the checkpoint before that is written.
	defer pin.Release()
	head, err := l.Head(ctx)
	if err != nil {
		return nil, err
	}
	return head, l.save(ctx, head)
}

func (l *Log[S]) save(ctx context.Context, v *Version[S]) error {
	state, err := l.machine.Save(v.State)
	if err != nil {
		return err
	}
	err = l.write(ctx, numbered(checkpointFolder, v.Number), state, true)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	l.saved, l.checkpointSize = &Version[S]{Number: v.Number, size: v.size}, len(state)
	return nil
}

// restore advances to the newest checkpoint, if there is one.
func (l *Log[S]) restore(ctx context.Context) error {
	for missing := uint64(0); ; {
		number, err := l.last(ctx, checkpointFolder)
		if err != nil || number == 0 {
			return err
		}
		name := numbered(checkpointFolder, number)
		checkpoint, err := l.read(ctx, name)
		if errors.Is(err, fs.ErrNotExist) && number > missing {
			missing = number // a newer one has replaced it
			continue
		} else if err != nil {
			return err
		}
		state, err := l.machine.Load(checkpoint)
		if err != nil {
			return damaged(l.locate(name), err.Error())
		}
		l.advance(&Version[S]{Number: number, State: state, size: l.head.Load().size})
		return nil
	}
}

// restoreTo advances to the floor or beyond it.
func (l *Log[S]) restoreTo(ctx context.Context, floor uint64) error {
	if l.head.Load().Number >= floor {
		return nil
	}
	if err := l.restore(ctx); err != nil || l.head.Load().Number >= floor {
		return err
	}
	return damaged(l.locate(numbered(checkpointFolder, floor)), "it is missing, and the commits before it are deleted")
}
