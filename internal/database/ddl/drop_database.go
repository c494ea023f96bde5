package ddl

import (
	"context"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// Sessions reaches the other sessions of a database, on every node that answers.
//
// It serves PostgreSQL's rule that a database in use stays as it is. The safety of
// rows does not rest on it: the log refuses a write to a database that is gone.
type Sessions interface {
	// Count returns how many sessions other than the statement's own a database has.
	Count(ctx context.Context, database uint32) int
	// Terminate ends those sessions, if the statement's role may end them all.
	Terminate(ctx context.Context, database uint32) error
	// RenewLeases asks the other nodes to say now what they no longer need.
	RenewLeases(ctx context.Context)
}

func (d *definer) dropDatabase(st *pg.DropdbStmt) error {
	db := d.catalog().DatabaseNamed(st.Dbname)
	errTemplate := pgerror.New(pgerror.WrongObjectType, "cannot drop a template database")
	switch {
	case slices.Contains(emptyTemplates, st.Dbname):
		return errTemplate
	case db == nil:
		return d.skipping(st.MissingOk, access.NoDatabase(st.Dbname))
	}
	if err := d.subject().DemandOwner(access.Database(db)); err != nil {
		return err
	}
	switch {
	case db.Template:
		return errTemplate
	case db.OID == d.req.Database:
		return pgerror.New(pgerror.ObjectInUse, "cannot drop the currently open database")
	case db.OID == catalog.DefaultDatabase:
		return errDefaultDatabase("dropping")
	}
	if force := len(st.Options) > 0; force { // the grammar has no other option
		if err := d.req.Sessions.Terminate(d.ctx, db.OID); err != nil {
			return err
		}
	}
	if err := d.awaitUnused(db, "database"); err != nil {
		return err
	}
	return d.dropWithContents(db)
}

// dropWithContents drops a database as the statement's snapshot has it. That was
// taken before the sessions were counted, so whatever a session that escaped the
// count has written since makes the commit fail, and the statement start again.
func (d *definer) dropWithContents(db *catalog.Database) error {
	schemas, relations := contentsOf(d.catalog().In(db.OID))
	for _, r := range relations {
		if r.Managed() {
			d.txn.RelyOnRows(r.OID)
		}
		if err := d.txn.Drop(r.OID); err != nil {
			return err
		}
	}
	for _, schema := range schemas {
		if err := d.txn.Drop(schema.OID); err != nil {
			return err
		}
	}
	return d.did(d.txn.Drop(db.OID))
}

const (
	// A client that has just disconnected may still have its session, so
	// PostgreSQL gives a database this long to fall out of use.
	departureTimeout  = 5 * time.Second
	departureInterval = 20 * time.Millisecond
)

// awaitUnused fails unless the other sessions of a database end soon. noun is what the error calls it.
func (d *definer) awaitUnused(db *catalog.Database, noun string) error {
	deadline := time.Now().Add(departureTimeout)
	for {
		count := d.req.Sessions.Count(d.ctx, db.OID)
		if count == 0 {
			// A count that was cancelled has missed the other nodes.
			return context.Cause(d.ctx)
		}
		if time.Now().After(deadline) {
			return errInUse(noun, db.Name, count)
		}
		select {
		case <-time.After(departureInterval):
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		}
	}
}

func errInUse(noun, name string, sessions int) error {
	err := pgerror.New(pgerror.ObjectInUse, "%s \"%s\" is being accessed by other users", noun, name)
	if sessions == 1 {
		return err.WithDetail("There is 1 other session using the database.")
	}
	return err.WithDetail("There are %d other sessions using the database.", sessions)
}
