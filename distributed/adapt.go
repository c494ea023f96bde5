package distributed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Adapt is the type of the settings that say when a choice is made from the
// rows: "auto", "always" or "never". Empty means auto.
type Adapt = adaptive.Mode

// Adaptivity is the settings dfd.adaptive_joins, dfd.adaptive_tasks and dfd.spread_hot_keys.
type Adaptivity = adaptive.Settings

// maxFindings is how often a query may start again for a better plan.
const maxFindings = 3

// errReplan ends an attempt whose finding calls for another plan.
var errReplan = errors.New("the query is being planned again")

// adaptivity returns the query's settings. What another setting has forced stays so, unless these force a change.
func (q Query) adaptivity() Adaptivity {
	settings := q.Adapt
	if settings.Joins != adaptive.Always && cmp.Or(q.Joins, JoinAuto) != JoinAuto {
		settings.Joins = adaptive.Never
	}
	if settings.Tasks != adaptive.Always && q.Distribute == DistributeAlways {
		settings.Tasks = adaptive.Never
	}
	return settings
}

// newJudge returns the judge of an attempt. It ends the attempt with stop if that has
// a finding, and nothing speaks against another.
func (n *Node) newJudge(
	a *attempt, record *activity.Record, held *resultBuffer, stop context.CancelCauseFunc,
) *adaptive.Judge {
	situation := adaptive.Situation{
		Settings: a.adaptivity(), Known: a.findings, Memory: n.config.Memory.Limit(),
		CanHold: !a.keeps && n.partitionsPerTask == 1,
	}
	// With no fault, nobody expects a sequence to skip values.
	if len(a.findings) < maxFindings && !plan.HasVolatile(a.Plan.Root) {
		situation.Uncut = a.Plan.Root
	}
	started := time.Now()
	return adaptive.NewJudge(a.stages, situation, record.Note, func(f adaptive.Finding) {
		progress := record.Progress()
		isEarly := time.Since(started) < time.Second || progress.RowsDone <= progress.RowsToDo/2
		if isEarly && held.withdraw() {
			a.finding = &f
			stop(errReplan)
		}
	})
}

// stagesAsRun returns the stages with as many tasks as they had in the end.
func (a *attempt) stagesAsRun() stage.Plan {
	stages := slices.Clone(a.stages)
	for i := range stages {
		stages[i].Tasks = a.record.Tasks(i)
	}
	return stages
}

// changes returns the lines that say how a query departed from its first plan.
func changes(a *attempt) (lines []string) {
	for _, f := range a.findings {
		lines = append(lines, "Started again, "+f.Reason)
	}
	for i, s := range a.stages {
		for _, note := range a.record.Notes(i) {
			lines = append(lines, fmt.Sprintf("Stage %d: %s", i, note))
		}
		if rows := a.record.RowsByTask(i); s.Spread && len(rows) > 1 && slices.Max(rows) > 0 {
			lines = append(lines, fmt.Sprintf("Stage %d: %s", i, shares(rows)))
		}
	}
	return lines
}

// shares says how a stage's input was divided among its tasks.
func shares(rows []int64) string {
	const mostListed = 16
	var total int64
	for _, count := range rows {
		total += count
	}
	percent := func(count int64) string { return fmt.Sprintf("%.0f%%", 100*float64(count)/float64(total)) }
	if len(rows) > mostListed {
		least, most := 100*float64(slices.Min(rows))/float64(total), 100*float64(slices.Max(rows))/float64(total)
		return fmt.Sprintf("its tasks each read between %.1f%% and %.1f%% of %s", least, most, counted(total, "row"))
	}
	var parts []string
	for _, count := range rows {
		parts = append(parts, percent(count))
	}
	return fmt.Sprintf("its tasks read %s of %s", strings.Join(parts, ", "), counted(total, "row"))
}

// hotKeys says how a shuffle treats the keys that are hot, if it has any.
func hotKeys(spread, copied []uint64) (text string) {
	if len(spread) > 0 {
		text += ", spreading " + counted(int64(len(spread)), "hot key")
	}
	if len(copied) > 0 {
		text += ", copying the partners of " + counted(int64(len(copied)), "hot key")
	}
	return text
}
