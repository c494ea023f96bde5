package main

import (
	"strings"
	"testing"
)

func TestNodeWithAnotherWarehouseIsRefused(t *testing.T) {
	gossip := freeAddress(t)
	start(t, t.TempDir(), "--gossip-listen", gossip)
	said, err := command(t, t.TempDir(), "--join", gossip).CombinedOutput()
	if want := "node " + gossip + " has another warehouse"; err == nil || !strings.Contains(string(said), want) {
		t.Errorf("the server ended with %v, and said: %s", err, said)
	}
}
