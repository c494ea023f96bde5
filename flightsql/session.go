package flightsql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// SetSessionOptions changes settings. Drivers also use it to choose a catalog and a schema.
func (*service) SetSessionOptions(ctx context.Context, r *flight.SetSessionOptionsRequest) (*flight.SetSessionOptionsResult, error) {
	result := &flight.SetSessionOptionsResult{Errors: map[string]*flight.SetSessionOptionsResultError{}}
	c, options := clientOf(ctx), maps.Clone(r.SessionOptions)
	if catalog, given := options["catalog"]; given {
		delete(options, "catalog")
		var err error
		if c, err = c.login.switchDatabase(ctx, *cmp.Or(textOf(catalog), new(""))); err != nil {
			return nil, err
		}
	}
	return result, c.use(ctx, func(session *dfd.Session) error {
		for _, name := range slices.Sorted(maps.Keys(options)) {
			switch err := setOption(ctx, session, name, textOf(options[name])); pgerror.CodeOf(err) {
			case "":
			case pgerror.UndefinedObject:
				result.Errors[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidName}
			case pgerror.InvalidParameterValue:
				result.Errors[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidValue}
			default:
				result.Errors[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorError}
			}
		}
		return nil
	})
}

// setOption resets the option if value is nil.
func setOption(ctx context.Context, session *dfd.Session, name string, value *string) error {
	if name == "schema" {
		name = "search_path"
		if value != nil {
			value = new(identifier(*value))
		}
	}
	_, err := session.Exec(ctx, "SELECT set_config($1, $2, false)", name, value)
	return err
}

// textOf returns the value of an option as SET would take it, or nil if it has none.
func textOf(option *flight.SessionOptionValue) *string {
	m := option.ProtoReflect()
	switch field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); {
	case field == nil:
		return nil
	case field.Message() != nil:
		return new(strings.Join(option.GetStringListValue().GetValues(), ", "))
	default:
		return new(fmt.Sprint(m.Get(field).Interface()))
	}
}

func (*service) GetSessionOptions(ctx context.Context, _ *flight.GetSessionOptionsRequest) (*flight.GetSessionOptionsResult, error) {
	rows, err := lookUp(ctx, `
		SELECT name, current_setting(name) AS setting FROM pg_catalog.pg_settings WHERE name <> 'dfd.dialect'
		UNION ALL VALUES ('catalog', current_database()), ('schema', current_schema)`)
	if err != nil {
		return nil, err
	}
	options := map[string]any{}
	for _, row := range rows {
		options[row["name"]] = row["setting"]
	}
	values, err := flight.NewSessionOptionValues(options)
	return &flight.GetSessionOptionsResult{SessionOptions: values}, err
}

func (*service) CloseSession(ctx context.Context, _ *flight.CloseSessionRequest) (*flight.CloseSessionResult, error) {
	clientOf(ctx).login.end()
	if err := grpc.SetHeader(ctx, withdrawal()); err != nil {
		return nil, err
	}
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, nil
}
