// Package table reads any list of files as a table.
package table
