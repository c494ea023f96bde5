// Package sqllogictest holds the project's SQL tests. Its Go test runs every
// file under testdata three ways: on one node, on three nodes that talk in
// memory, and on three that talk over Arrow Flight. README.md gives the format.
package sqllogictest
