package flightsql

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func (s *service) GetFlightInfoStatement(ctx context.Context, q flightsql.StatementQuery, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.issue(ctx, sqlCommand(q.GetQuery()), d)
}

func (s *service) GetFlightInfoSubstraitPlan(ctx context.Context, p flightsql.StatementSubstraitPlan, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.issue(ctx, planCommand(p.GetPlan().Plan), d)
}

func (s *service) GetSchemaStatement(ctx context.Context, q flightsql.StatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return s.schemaOf(ctx, sqlCommand(q.GetQuery()))
}

func (s *service) GetSchemaSubstraitPlan(ctx context.Context, p flightsql.StatementSubstraitPlan, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return s.schemaOf(ctx, planCommand(p.GetPlan().Plan))
}

// DoPutCommandStatementUpdate takes several statements too, and counts the rows of the last.
func (*service) DoPutCommandStatementUpdate(ctx context.Context, u flightsql.StatementUpdate) (count int64, err error) {
	err = clientOf(ctx).use(ctx, func(session *dfd.Session) error {
		if err := checkCommit(ctx, session, u.GetQuery()); err != nil {
			return err
		}
		tag, err := session.Exec(ctx, u.GetQuery())
		count = tag.Rows()
		return err
	})
	return count, err
}

func (*service) DoPutCommandSubstraitPlan(ctx context.Context, p flightsql.StatementSubstraitPlan) (int64, error) {
	return planCommand(p.GetPlan().Plan).update(ctx)
}

func (s *service) schemaOf(ctx context.Context, c command) (*flight.SchemaResult, error) {
	described, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: flight.SerializeSchema(described.schema, s.Alloc)}, nil
}

// issue checks a command, and returns the ticket for its rows. What is not a query
// runs at once, since a client need not ask for its rows, and may ask twice.
func (s *service) issue(ctx context.Context, c command, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	described, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	c.ID = rand.Text()
	switch {
	case described.schema.NumFields() == 0:
		_, err = c.update(ctx)
		c = command{ID: c.ID}
	case !described.isQuery:
		err = c.runAndKeep(ctx, s.spillDir)
		c = command{ID: c.ID, Kept: true}
	}
	if err != nil {
		return nil, err
	}
	handle, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	ticket, err := flightsql.CreateStatementQueryTicket(handle)
	return s.info(d, described.schema, ticket), err
}

// info describes a result that this node streams.
func (s *service) info(d *flight.FlightDescriptor, schema *arrow.Schema, ticket []byte) *flight.FlightInfo {
	return &flight.FlightInfo{
		FlightDescriptor: d, Schema: flight.SerializeSchema(schema, s.Alloc), TotalRecords: -1, TotalBytes: -1, Ordered: true,
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
	}
}

var errBadTicket = pgerror.New(pgerror.ProtocolViolation, "the ticket is not one that dfd issued")

func commandOf(ticket flightsql.StatementQueryTicket) (c command, err error) {
	if json.Unmarshal(ticket.GetStatementHandle(), &c) != nil || len(c.ID) != len(rand.Text()) {
		return c, errBadTicket
	}
	return c, nil
}
