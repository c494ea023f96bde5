//go:build !linux

package door

func ownerOf(Connection) (uint32, error) { return 0, errNoOwners }
