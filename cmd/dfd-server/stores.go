package main

import (
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/azure"
	"github.com/dfd-sql/dfd/objstore/gcs"
)

// cloudStores returns the connectors whose SDKs are too heavy for every program that embeds the engine.
func cloudStores() map[string]objstore.Connector {
	google, blobs := gcs.Connector(), azure.Connector()
	return map[string]objstore.Connector{
		"gs": google, "gcs": google,
		"az": blobs, "azure": blobs, "abfs": blobs, "abfss": blobs, "wasb": blobs, "wasbs": blobs,
	}
}
