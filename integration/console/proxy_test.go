package console

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

// proxy stands between the browser and a node, and can spoil one reply.
type proxy struct {
	*httptest.Server

	mu    sync.Mutex
	text  string
	spoil func(http.ResponseWriter)
}

func newProxy(t *testing.T, node *nodes.Node) *proxy {
	p := &proxy{}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: node.HTTP})
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if spoil := p.take(body); spoil != nil {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			spoil(w)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(p.Close)
	return p
}

// next lets the node handle the next request that holds text, but has spoil reply to it.
func (p *proxy) next(text string, spoil func(http.ResponseWriter)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text, p.spoil = text, spoil
}

func (p *proxy) take(body []byte) (spoil func(http.ResponseWriter)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if bytes.Contains(body, []byte(p.text)) {
		spoil, p.spoil = p.spoil, nil
	}
	return spoil
}

// hangUp closes the connection, upon which Chromium sends the request again by itself.
func hangUp(http.ResponseWriter) { panic(http.ErrAbortHandler) }

func timeOut(w http.ResponseWriter) { http.Error(w, "gateway timeout", http.StatusGatewayTimeout) }
