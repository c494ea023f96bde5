package console

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// hosts are the names that the console was told it goes by.
type hosts map[string]bool

func newHosts(names []string) hosts {
	h := hosts{}
	for _, name := range names {
		h[hostname(name)] = true
	}
	delete(h, "")
	return h
}

// hostname returns a host without its port, in one spelling.
func hostname(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]."))
}

// check refuses a request that another site may have made a browser send. Such
// a request has that site as its Origin or, if the site has pointed a name of
// its own at this machine, as its Host.
func (h hosts) check(r *http.Request) error {
	if name := hostname(r.Host); name != "localhost" && !h[name] && !isOwnAddress(name, r) {
		return fmt.Errorf("the console does not answer to the host %q; dfd-server's --http-host allows further hosts", name)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if site, err := url.Parse(origin); err != nil || !strings.EqualFold(site.Host, r.Host) {
			return fmt.Errorf("the console at %q does not answer to a page from %q", r.Host, origin)
		}
	}
	return nil
}

func isOwnAddress(name string, r *http.Request) bool {
	address, err := netip.ParseAddr(name)
	if err != nil {
		return false
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return address.IsLoopback() || ok && local.AddrPort().Addr().Unmap() == address.Unmap()
}
