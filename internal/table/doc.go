// Package table reads any list of files as a table.
//
// A kind of table supplies only metadata: a [Definition], whose [Manifest]
// streams the [DataFile]s that may match a condition. Folders, managed tables and
// metrics splits are all manifests. [New] makes a [plan.Table] of one, and does
// everything else:
//
//	binding.go             where each field comes from in one file
//	prune.go               which files and parts a condition rules out
//	narrow.go              the fewest digits that hold a numeric field
//	estimate.go, sample.go what the planner is told
//	splits.go              the work of a scan, cut and packed into splits
//	reader.go, remote.go   one thread's reading of splits, on any node
//	equality.go            rows that are deleted by their values
//	member.go              parts of nested fields, as fields of their own
//	member_reader.go       the reading of those, and of a list's elements as rows
//	cache.go               the footers and estimates that a node remembers
//	versioned.go           what formats with a history share: Delta Lake and Iceberg
//
// Files need not agree with their table. A field comes from a column, perhaps of
// a narrower type, or is a constant: a partition's value, or the default of a
// column that the file lacks.
//
// The node that plans a query opens few files, however many there are. It prunes
// by what the manifest says, and leaves the footers of the rest to the workers.
// A split carries all that its reader needs, so no worker sees the manifest.
package table
