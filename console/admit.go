package console

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// admit answers a request whose connection the engine refuses, and reports whether
// it may go on. The page is refused too, so that nobody types a password into it.
func (c *Console) admit(w http.ResponseWriter, r *http.Request) bool {
	connection := dfd.Connection{Encrypted: r.TLS != nil}
	connection.Local, _ = r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if remote, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		connection.Remote = net.TCPAddrFromAddrPort(remote)
	}
	err := c.engine.Admit(r.Context(), connection)
	if err == nil {
		return true
	}
	status, refusal := http.StatusServiceUnavailable, pgerror.From(err)
	if refusal.Code == pgerror.InvalidAuthorization {
		status = http.StatusForbidden
	}
	if r.Method == http.MethodGet {
		http.Error(w, fmt.Sprintf("%s\n%s", refusal.Message, refusal.Hint), status)
	} else {
		refuse(w, status, err)
	}
	return false
}
