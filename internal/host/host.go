// Package host asks the operating system for the few things that Go's standard
// library has no portable call for. Each function has one version for Unix and one for Windows.
package host

// Disk is the size of a file system, and how much of it this user can still fill, in bytes.
type Disk struct{ Size, Free int64 }
