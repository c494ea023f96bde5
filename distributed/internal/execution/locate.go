package execution

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// locate adds this node's name to an error that is about the node, such as a
// missing file or a full disk. An error of the query itself would be the same
// anywhere, and stays as PostgreSQL words it.
func (h *Host) locate(err error) error {
	if err == nil {
		return nil
	}
	const prefix = "on node "
	// Connections, unsupported features, cardinality, data, constraints and cancellation.
	classesOfTheQuery := []string{"08", "0A", "21", "22", "23", "57"}
	e := pgerror.From(err)
	if slices.Contains(classesOfTheQuery, string(e.Code[:min(2, len(e.Code))])) || strings.HasPrefix(e.Message, prefix) {
		return err
	}
	e.Message = prefix + h.Name + ": " + e.Message
	return e
}
