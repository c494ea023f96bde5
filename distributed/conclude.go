package distributed

import "time"

// Conclude has dfd.queries show how a session's statement ended, which may not
// be how its last query did: a write can fail after its query has finished.
func (n *Node) Conclude(pid uint32, began time.Time, err error) { n.host.Log.Conclude(pid, began, err) }
