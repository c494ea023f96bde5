package pgwire

import (
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/pgerror"
)

// extended acts on a message of the extended query protocol.
func (c *conn) extended(message pgproto3.FrontendMessage) error {
	if err := c.decodeMessage(message); err != nil {
		return err
	}
	switch m := message.(type) {
	case *pgproto3.Parse:
		c.text = m.Query
		if err := c.session.Prepare(m.Name, m.Query, m.ParameterOIDs); err != nil {
			return err
		}
		c.out.send(&pgproto3.ParseComplete{})
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		return c.describe(m)
	case *pgproto3.Execute:
		return c.execute(m)
	case *pgproto3.Close:
		switch m.ObjectType {
		case 'S':
			c.session.CloseStatement(m.Name)
		case 'P':
			c.session.ClosePortal(m.Name)
		default:
			return violation("invalid CLOSE message subtype %d", m.ObjectType)
		}
		c.out.send(&pgproto3.CloseComplete{})
	}
	return nil
}

func (c *conn) bind(m *pgproto3.Bind) error {
	statement, err := c.session.Statement(m.PreparedStatement)
	if err != nil {
		return err
	}
	c.text = statement.Text
	if len(m.Parameters) != len(statement.Params) {
		return violation("bind message supplies %d parameters, but prepared statement \"%s\" requires %d",
			len(m.Parameters), m.PreparedStatement, len(statement.Params))
	}
	binaryParams, err := binaryFormats(m.ParameterFormatCodes, len(m.Parameters), "parameter")
	if err != nil {
		return err
	}
	args := make([]session.Argument, len(m.Parameters))
	for i, data := range m.Parameters {
		if data, err = decodeValue(c.charset(), statement.Params[i], data, binaryParams[i]); err != nil {
			return err
		}
		args[i] = session.Argument{Data: data, Binary: binaryParams[i]}
	}
	portal, err := c.session.Bind(m.DestinationPortal, statement, args)
	if err != nil {
		return err
	}
	if portal.Result != nil {
		if portal.Result.Binary, err = binaryFormats(m.ResultFormatCodes, len(portal.Result.Columns), "result"); err != nil {
			return err
		}
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

// binaryFormats says which of n values are binary, given no format code, one
// for them all, or one for each.
func binaryFormats(codes []int16, n int, what string) ([]bool, error) {
	if len(codes) > 1 && len(codes) != n {
		return nil, violation("bind message has %d %s formats for %d values", len(codes), what, n)
	}
	formats := make([]bool, n)
	if len(codes) == 0 {
		return formats, nil
	}
	for i := range formats {
		code := codes[i%len(codes)]
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "unsupported format code: %d", code)
		}
		formats[i] = code == pgproto3.BinaryFormat
	}
	return formats, nil
}

func (c *conn) describe(m *pgproto3.Describe) error {
	var result *session.Result
	switch m.ObjectType {
	case 'S':
		statement, err := c.session.Statement(m.Name)
		if err != nil {
			return err
		}
		c.text = statement.Text
		if result, err = c.session.Describe(statement); err != nil {
			return err
		}
		oids := make([]uint32, len(statement.Params))
		for i, t := range statement.Params {
			oids[i] = t.OID()
		}
		c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	case 'P':
		portal, err := c.session.Portal(m.Name)
		if err != nil {
			return err
		}
		result = portal.Result
	default:
		return violation("invalid DESCRIBE message subtype %d", m.ObjectType)
	}
	if result == nil {
		c.out.send(&pgproto3.NoData{})
	} else {
		c.Describe(result)
	}
	return nil
}

func (c *conn) execute(m *pgproto3.Execute) error {
	portal, err := c.session.Portal(m.Portal)
	if err != nil {
		return err
	}
	c.text = portal.Text
	suspended, err := c.session.Execute(portal, int64(max(int32(m.MaxRows), 0)), c.in.syncFollows)
	if suspended {
		c.out.send(&pgproto3.PortalSuspended{})
	}
	return err
}
