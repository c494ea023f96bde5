package database

// HasTemporaryObjects reports whether a transaction that has ended left any.
func (c *Conn) HasTemporaryObjects() bool { return c.txn.HasTemporaryObjects() }
