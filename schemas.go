package dfd

import (
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/external/postgres"
)

func init() { external.Register("postgres", external.Kind{Connect: postgres.Connect}) }
