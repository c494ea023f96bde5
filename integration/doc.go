// Package integration tests dfd-server with outside programs: drivers, a BI
// tool, an S3 server and a browser.
//
// It is a module of its own, so that the engine's users do not inherit its
// dependencies. Each folder has a make target that installs the programs it
// needs, builds the server and runs its tests against real processes.
package integration
