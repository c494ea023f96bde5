// Package layering holds the tests that keep the module's imports pointing one
// way. Its table of layers is the map of the code; every package is on it.
package layering
