package activity

// ring keeps the latest of the queries that it is given.
type ring struct {
	queries []*Query
	oldest  int
}

// add returns the query that made way for q once there are size of them, or nil.
func (r *ring) add(q *Query, size int) (dropped *Query) {
	if len(r.queries) < size {
		r.queries = append(r.queries, q)
		return nil
	}
	dropped, r.queries[r.oldest], r.oldest = r.queries[r.oldest], q, (r.oldest+1)%size
	return dropped
}
