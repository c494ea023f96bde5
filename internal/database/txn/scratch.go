package txn

import (
	"context"

	"github.com/dfd-sql/dfd/objstore"
)

// Scratch returns how the paths of a query's passing files start. They are named like
// the data files of a transaction that never commits, so the warehouse collects any that
// are left once release has been called, or this node's lease has ended.
func (s *Store) Scratch(ctx context.Context) (prefix string, release func(), err error) {
	pin := s.log.Pin(ctx)
	if err := pin.Err(); err != nil {
		pin.Release()
		return "", nil, err
	}
	pin.ReleaseVersion()
	return objstore.Join(s.files.Folder, pin.FilePrefix("kept")), pin.Release, nil
}
