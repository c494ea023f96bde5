package flightsql

import (
	"context"
	"crypto/rand"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxBatch bounds the bytes of the parameters of one update.
const maxBatch = 256 << 20

func (*service) CreatePreparedStatement(ctx context.Context, r flightsql.ActionCreatePreparedStatementRequest) (flightsql.ActionCreatePreparedStatementResult, error) {
	return prepare(ctx, sqlCommand(r.GetQuery()))
}

func (*service) CreatePreparedSubstraitPlan(ctx context.Context, r flightsql.ActionCreatePreparedSubstraitPlanRequest) (flightsql.ActionCreatePreparedStatementResult, error) {
	return prepare(ctx, planCommand(r.GetPlan().Plan))
}

func prepare(ctx context.Context, c command) (result flightsql.ActionCreatePreparedStatementResult, err error) {
	described, err := c.describe(ctx)
	if err != nil {
		return result, err
	}
	result.DatasetSchema, result.ParameterSchema = described.schema, described.params
	result.Handle, result.IsUpdate = []byte(rand.Text()), new(result.DatasetSchema.NumFields() == 0)
	clientOf(ctx).keep(result.Handle, c)
	return result, nil
}

func (*service) ClosePreparedStatement(ctx context.Context, r flightsql.ActionClosePreparedStatementRequest) error {
	c := clientOf(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.prepared, string(r.GetPreparedStatementHandle()))
	return nil
}

func (s *service) GetFlightInfoPreparedStatement(ctx context.Context, q flightsql.PreparedStatementQuery, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	c, err := clientOf(ctx).find(q.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	return s.issue(ctx, c, d)
}

func (s *service) GetSchemaPreparedStatement(ctx context.Context, q flightsql.PreparedStatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	c, err := clientOf(ctx).find(q.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	return s.schemaOf(ctx, c)
}

// DoPutPreparedStatementQuery sets the arguments. With several rows of them, the results follow each other.
func (*service) DoPutPreparedStatementQuery(ctx context.Context, q flightsql.PreparedStatementQuery, r flight.MessageReader, _ flight.MetadataWriter) ([]byte, error) {
	handle := q.GetPreparedStatementHandle()
	c, err := clientOf(ctx).find(handle)
	if err != nil {
		return nil, err
	}
	if c.Runs, err = readArguments(r, maxRequest); err != nil {
		return nil, err
	}
	clientOf(ctx).keep(handle, c)
	return handle, nil
}

// DoPutPreparedStatementUpdate runs a statement for each row of arguments.
func (*service) DoPutPreparedStatementUpdate(ctx context.Context, u flightsql.PreparedStatementUpdate, r flight.MessageReader) (int64, error) {
	c, err := clientOf(ctx).find(u.GetPreparedStatementHandle())
	if err != nil {
		return 0, err
	}
	if c.Runs, err = readArguments(r, maxBatch); err != nil {
		return 0, err
	}
	return c.update(ctx)
}

// readArguments reads rows of arguments, of at most limit bytes in all.
func readArguments(r flight.MessageReader, limit int) ([]arguments, error) {
	const overhead = 24 // of a slice
	runs, size := []arguments{}, 0
	for r.Next() {
		batch := r.RecordBatch()
		if batch.NumCols() == 0 {
			return once, nil
		}
		for row := range int(batch.NumRows()) {
			values, err := dfd.Arguments(batch, row)
			if err != nil {
				return nil, err
			}
			args := make(arguments, len(values))
			for i, value := range values {
				if text, ok := value.(string); ok {
					args[i] = append([]byte{}, text...)
				}
				size += overhead + len(args[i])
			}
			if runs = append(runs, args); size > limit {
				return nil, pgerror.New(pgerror.ProgramLimitExceeded, "the parameters take more than %d MB", limit>>20)
			}
		}
	}
	// A client with no parameters to send may send no schema either.
	if schema := r.Schema(); len(runs) == 0 && (schema == nil || schema.NumFields() == 0) {
		return once, nil
	}
	return runs, r.Err()
}

func (c *client) keep(handle []byte, statement command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prepared[string(handle)] = statement
}

func (c *client) find(handle []byte) (command, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	statement, found := c.prepared[string(handle)]
	if !found {
		return statement, pgerror.New(pgerror.InvalidStatementName, "prepared statement does not exist")
	}
	return statement, nil
}
