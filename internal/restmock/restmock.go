// Package restmock is a small Iceberg REST catalog for tests, in the test's own process.
//
// It keeps metadata as plain JSON, and shares no code with the client. It has one namespace,
// checks a commit's requirements as a real catalog does, and lists tables two at a time.
package restmock

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// Namespace is the only one that the server has.
const Namespace = "sales"

const pageSize = 2

// Server is a catalog.
type Server struct {
	URL string

	routes *http.ServeMux
	// folder is where new tables go.
	folder string

	mu     sync.Mutex
	tables map[string]object
	config map[string]string
	hook   Hook
}

// Hook handles a request in the server's place. It may call serve.
type Hook func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Start serves until the test ends. Its tables go in a folder or a bucket.
func Start(t testing.TB, folder string) *Server {
	s := &Server{routes: http.NewServeMux(), folder: folder, tables: map[string]object{}}
	const namespace = "/v1/main/namespaces/" + Namespace
	for pattern, handler := range map[string]func(*http.Request, object) (int, object){
		"GET /v1/config":                         s.configure,
		"GET " + namespace:                       exists,
		"GET " + namespace + "/tables":           s.list,
		"POST " + namespace + "/tables":          s.create,
		"GET " + namespace + "/tables/{name}":    s.load,
		"POST " + namespace + "/tables/{name}":   s.commit,
		"DELETE " + namespace + "/tables/{name}": s.drop,
		"POST /v1/main/tables/rename":            s.rename,
	} {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var body object
			decoder := json.NewDecoder(r.Body)
			decoder.UseNumber()
			_ = decoder.Decode(&body) // Most requests have none.
			s.mu.Lock()
			defer s.mu.Unlock()
			status, answer := handler(r, body)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(answer) // The client may have gone.
		})
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	hook := s.hook
	s.mu.Unlock()
	if hook == nil {
		s.routes.ServeHTTP(w, r)
		return
	}
	hook(w, r, s.routes.ServeHTTP)
}

// Intercept sets the hook, or removes it.
func (s *Server) Intercept(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Vend makes the server give out some properties with every table.
func (s *Server) Vend(config map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config = config
}

// Metadata returns the JSON of a table's.
func (s *Server) Metadata(table string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return encode(s.tables[table])
}

// Put sets the metadata of a table.
func (s *Server) Put(table, metadata string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[table] = decode(metadata)
}

func failure(status int, message string) (int, object) {
	return status, object{"error": object{"message": message, "code": status}}
}

func exists(*http.Request, object) (int, object) { return http.StatusOK, object{} }

func (s *Server) configure(*http.Request, object) (int, object) {
	return http.StatusOK, object{"defaults": object{"prefix": "other"}, "overrides": object{"prefix": "main"}}
}

func (s *Server) list(r *http.Request, _ object) (int, object) {
	names := slices.Sorted(maps.Keys(s.tables))
	from, _ := strconv.Atoi(r.URL.Query().Get("pageToken"))
	to := min(from+pageSize, len(names))
	identifiers := []object{}
	for _, name := range names[min(from, to):to] {
		identifiers = append(identifiers, object{"namespace": []string{Namespace}, "name": name})
	}
	page := object{"identifiers": identifiers, "next-page-token": nil}
	if to < len(names) {
		page["next-page-token"] = strconv.Itoa(to)
	}
	return http.StatusOK, page
}

func (s *Server) describe(metadata object) (int, object) {
	vended := []object{{"prefix": metadata["location"], "config": s.config}}
	return http.StatusOK, object{"metadata": metadata, "storage-credentials": vended}
}

func (s *Server) load(r *http.Request, _ object) (int, object) {
	metadata := s.tables[r.PathValue("name")]
	if metadata == nil {
		return failure(http.StatusNotFound, "no such table")
	}
	return s.describe(metadata)
}

func (s *Server) create(_ *http.Request, body object) (int, object) {
	name := body.text("name")
	if s.tables[name] != nil {
		return failure(http.StatusConflict, "the table exists")
	}
	uuid := rand.Text()
	metadata := emptyTable()
	for _, update := range []object{
		{"action": "assign-uuid", "uuid": uuid},
		{"action": "set-location", "location": cmp.Or(body.text("location"), s.folder+"/"+uuid)},
		{"action": "add-schema", "schema": body["schema"]},
		{"action": "add-spec", "spec": body["partition-spec"]},
		{"action": "add-sort-order", "sort-order": body["write-order"]},
		{"action": "set-default-sort-order", "sort-order-id": lastAdded},
		{"action": "set-properties", "updates": body["properties"]},
	} {
		metadata.apply(update)
	}
	delete(metadata.child("properties"), "format-version")
	if body["stage-create"] != true {
		s.tables[name] = metadata
	}
	return s.describe(metadata)
}

func (s *Server) commit(r *http.Request, body object) (int, object) {
	name := r.PathValue("name")
	before := s.tables[name]
	for _, requirement := range body.children("requirements") {
		if !before.meets(requirement) {
			return failure(http.StatusConflict, "requirement failed: "+requirement.text("type"))
		}
	}
	metadata := emptyTable()
	if before != nil {
		metadata = decode(encode(before))
	}
	for _, update := range body.children("updates") {
		if !metadata.apply(update) {
			return failure(http.StatusBadRequest, "cannot "+update.text("action"))
		}
	}
	s.tables[name] = metadata
	return s.describe(metadata)
}

func (s *Server) drop(r *http.Request, _ object) (int, object) {
	delete(s.tables, r.PathValue("name"))
	return http.StatusOK, object{}
}

func (s *Server) rename(_ *http.Request, body object) (int, object) {
	from, to := body.child("source").text("name"), body.child("destination").text("name")
	if s.tables[to] != nil {
		return failure(http.StatusConflict, "the table exists")
	}
	s.tables[to] = s.tables[from]
	delete(s.tables, from)
	return http.StatusOK, object{}
}
