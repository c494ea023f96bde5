package exchange

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Kept is a task's whole output, which outlives the task's node. The file is
// bare frames. This index travels to the coordinator, and on to the readers.
type Kept struct {
	// Path is empty if the frames are so few that they hold their own data.
	Path string
	// Partitions has the frames of each. If all have the same rows, only the first has any.
	Partitions [][]KeptFrame
}

// KeptFrame says where some rows are.
type KeptFrame struct {
	Offset       int64
	Length, Rows int
	// Checksum differs from the frame's own in that it also shows a whole frame that is out of place.
	Checksum uint32
	Data     []byte
}

// Piece is some frames of one kept output, in the order in which they are read.
type Piece struct {
	Path   string
	Frames []KeptFrame
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Keeper takes an output's frames in place of its queues. It is safe for concurrent use.
type Keeper struct {
	ctx    context.Context
	stores *objstore.Resolver
	path   string
	inline int64

	mu         sync.Mutex
	partitions [][]KeptFrame
	size       int64
	// early has the frames from before there was a file.
	early []byte
	file  objstore.Writer
	// written is how many bytes count against the statement's budget.
	written int64
}

// NewKeeper returns a keeper that writes to path, unless there are at most
// inline bytes. The caller calls Close in the end. Until then the file counts against the budget of ctx.
func NewKeeper(ctx context.Context, stores *objstore.Resolver, path string, partitions, inline int) *Keeper {
	return &Keeper{
		ctx: ctx, stores: stores, path: path, inline: int64(inline), partitions: make([][]KeptFrame, partitions),
	}
}

// keep encodes the rows of store, which it takes over, and hands them to the output's keeper.
func (o *Output) keep(t *pipe.Thread, store *vector.Store, partition int) error {
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.drop(&frame{store: store, users: 1})
	}()
	return o.withEncoding(store, func(data []byte) error {
		kept := KeptFrame{Length: len(data), Rows: store.Rows, Checksum: crc32.Checksum(data, castagnoli)}
		return t.Block(func() error { return o.Keeper.add(partition, kept, data) })
	})
}

func (k *Keeper) add(partition int, frame KeptFrame, data []byte) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	frame.Offset = k.size
	k.size += int64(len(data))
	k.partitions[partition] = append(k.partitions[partition], frame)
	if k.size <= k.inline {
		k.early = append(k.early, data...)
		return nil
	}
	if k.file == nil {
		if err := k.create(); err != nil {
			return err
		}
	}
	return k.write(data)
}

func (k *Keeper) write(data []byte) error {
	if err := budget.From(k.ctx).TakeDisk(int64(len(data))); err != nil {
		return err
	}
	k.written += int64(len(data))
	_, err := k.file.Write(data)
	return err
}

func (k *Keeper) create() error {
	store, err := k.stores.Resolve(k.ctx, objstore.ResolveRequest{Location: k.path})
	if err != nil {
		return err
	}
	file, err := store.Create(k.ctx, objstore.CreateRequest{Path: k.path, Private: true})
	if err != nil {
		return err
	}
	k.file = file
	return k.write(k.early)
}

// Commit makes the rows readable from any node. No thread may be in a Writer.
func (k *Keeper) Commit() (Kept, error) {
	if k.file != nil {
		_, err := k.file.Commit()
		return Kept{Path: k.path, Partitions: k.partitions}, err
	}
	for _, frames := range k.partitions {
		for i, frame := range frames {
			frames[i].Data = k.early[frame.Offset:][:frame.Length]
		}
	}
	return Kept{Partitions: k.partitions}, nil
}

// Close discards the rows, unless they are committed.
func (k *Keeper) Close() {
	budget.From(k.ctx).ReturnDisk(k.written)
	if k.file != nil {
		k.file.Abort()
	}
}

// ReadKept returns the stream of the pieces that next yields, until it returns io.EOF.
func ReadKept(ctx context.Context, stores *objstore.Resolver, next func(context.Context) (Piece, error)) Stream {
	return &keptStream{ctx: ctx, stores: stores, nextPiece: next}
}

type keptStream struct {
	ctx       context.Context
	stores    *objstore.Resolver
	nextPiece func(context.Context) (Piece, error)
	// piece has the frames that are left, and file is its file once that is open.
	piece Piece
	file  objstore.Reader
}

func (s *keptStream) next() (_ *chunk, err error) {
	for len(s.piece.Frames) == 0 {
		s.Close()
		s.piece, err = s.nextPiece(s.ctx)
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	frame := s.piece.Frames[0]
	s.piece.Frames = s.piece.Frames[1:]
	scratch := scratchBuffers.Get().(*[]byte)
	data, err := s.read(frame, scratch)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, damaged(s.piece.Path, "it is missing")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, damaged(s.piece.Path, "it is too short")
	case err != nil:
		return nil, err
	case crc32.Checksum(data, castagnoli) != frame.Checksum:
		return nil, damaged(s.piece.Path, "a checksum is wrong")
	}
	return &chunk{encoded: data, remote: true, release: func() { scratchBuffers.Put(scratch) }}, nil
}

func (s *keptStream) read(frame KeptFrame, scratch *[]byte) ([]byte, error) {
	if s.piece.Path == "" {
		return frame.Data, nil
	}
	if s.file == nil {
		store, err := s.stores.Resolve(s.ctx, objstore.ResolveRequest{Location: s.piece.Path})
		if err != nil {
			return nil, err
		}
		file, err := store.Open(s.ctx, objstore.OpenRequest{Path: s.piece.Path})
		if err != nil {
			return nil, err
		}
		s.file = file
	}
	if frame.Offset+int64(frame.Length) > s.file.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	*scratch = vector.Sized(*scratch, frame.Length)
	data := *scratch
	if n, err := s.file.ReadAt(data, frame.Offset); n < len(data) {
		return nil, err
	}
	return data, nil
}

func (s *keptStream) Close() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}

// whileReadingKept marks an error as one of a kept file. The mark travels with it between nodes.
const whileReadingKept = "while reading the kept rows of a stage"

func damaged(path, cause string) error {
	err := pgerror.New(pgerror.DataCorrupted, "the kept file %q is damaged: %s", path, cause)
	err.Where = whileReadingKept
	return err.WithHint("Run the statement again.")
}

// IsDamagedKept reports whether err says that a kept file is damaged or gone.
func IsDamagedKept(err error) bool {
	return pgerror.CodeOf(err) == pgerror.DataCorrupted && pgerror.From(err).Where == whileReadingKept
}
