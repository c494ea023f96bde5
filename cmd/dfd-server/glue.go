package main

import (
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/external/glue"
)

func init() { external.Register("glue", external.Kind{Connect: glue.Connect}) }
