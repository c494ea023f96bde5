package execution

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// failAt ends the share with an error that came out of a stage, unless whoever
// reads the stage is to decide whether it counts.
func (s *share) failAt(stage int, err error) {
	if !s.Tentative[stage] || !eval.IsDataError(err) {
		s.fail(err)
	}
}

// tentativeStages marks the stages that work for a subquery. PostgreSQL runs
// one only if a row asks for it, so the subquery's join raises an error in its
// data only then. Until it does, such an error just travels down the streams.
func tentativeStages(stages stage.Plan) []bool {
	tentative, visited := make([]bool, len(stages)), make([]bool, len(stages))
	var visit func(n plan.Node, inSubquery bool)
	visit = func(n plan.Node, inSubquery bool) {
		if r, ok := n.(*plan.Receive); ok && (!visited[r.Stage] || inSubquery && !tentative[r.Stage]) {
			visited[r.Stage], tentative[r.Stage] = true, inSubquery
			visit(stages[r.Stage].Root, inSubquery)
		}
		for _, input := range plan.Inputs(n) {
			visit(input, inSubquery || feedsSubquery(n, input))
		}
	}
	visit(stages[0].Root, false)
	return tentative
}

func feedsSubquery(n, input plan.Node) (feeds bool) {
	switch n := n.(type) {
	case *plan.Join:
		feeds = input == n.Right && n.Kind > plan.FullJoin && !n.BuildLeft
	case *plan.With:
		feeds = input == n.Def // any of its readers may
	}
	return feeds
}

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
	if slices.Contains(classesOfTheQuery, string(e.Code[:min(2, len(e.Code))])) ||
		strings.HasPrefix(e.Message, prefix) {
		return err
	}
	e.Message = prefix + h.Name + ": " + e.Message
	return e
}
