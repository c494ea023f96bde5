package main

import (
	"fmt"

	"github.com/alecthomas/kong"
)

const examples = `
Examples:
  Serve the files in a folder as tables, and list them:
    dfd-server ./data
    psql postgres://dfd@127.0.0.1:5433/dfd -c '\dt'

  Add a second node on the same machine:
    dfd-server --join 127.0.0.1:7946 --listen 127.0.0.1:5434 \
      --gossip-listen 127.0.0.1:7947 --http-listen 127.0.0.1:8434

  Read files on S3, and keep the catalog and the managed tables there:
    dfd-server --warehouse s3://my-bucket/warehouse s3://my-bucket/events

  Keep within 2 GB and four threads, and cancel any query after a minute:
    dfd-server --memory-limit 2GB --threads 4 --set statement_timeout=1min ./data

The manual is at https://github.com/dfd-sql/dfd/tree/main/docs
`

// printHelp adds examples to the list of flags.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	_, err := fmt.Fprint(ctx.Stdout, examples)
	return err
}
