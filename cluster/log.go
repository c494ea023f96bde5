package cluster

import (
	"errors"
	"log/slog"
	"net"
	"strings"
)

// gossipLog takes memberlist's own log, which says too much for any level but
// debug. It is also the only sign of a node that knocks with the wrong secret.
type gossipLog struct{ warned recent }

func (l *gossipLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	slog.Debug(text)
	_, from, _ := strings.Cut(text, " from=")
	host, _, err := net.SplitHostPort(from)
	if err != nil || !strings.Contains(text, "failed to receive") {
		return len(line), nil
	}
	if mismatch := secretMismatch(errors.New(text)); mismatch != nil && l.warned.add(host) {
		slog.Warn("refused a node", "host", host, "cause", mismatch)
	}
	return len(line), nil
}
