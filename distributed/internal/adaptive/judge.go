package adaptive

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
)

// Tally is how many rows a task has made so far.
type Tally struct {
	Stage, Task int
	Rows        int64
	// Ended says that those are all, and that the task holds them until the verdict.
	// Released says that rows have gone out as planned, or are about to.
	Ended, Released bool
}

// Verdict says where the held rows of a stage go. Apart from Stage, the zero value is as planned.
type Verdict struct {
	Stage     int
	Broadcast bool
	// Consumers, unless it is 0, is how many of the consumers get any rows.
	Consumers int
}

// Finding is a reason to plan a join anew.
type Finding struct {
	Join int32
	// Shuffle says that its broadcast was too large.
	Shuffle bool
	// Keys, otherwise, is a sample that shows hot keys on one side.
	Keys Sample
	Left bool
	// Reason is for people.
	Reason string
}

// Findings is what the earlier attempts at a query have found.
type Findings []Finding

// ConcernsJoin reports whether anything has been found about a join. It is then shuffled.
func (all Findings) ConcernsJoin(id int32) bool {
	return slices.ContainsFunc(all, func(f Finding) bool { return f.Join == id })
}

// Judge decides the checks of one attempt, on its coordinator. It is safe for concurrent use.
type Judge struct {
	Checks []Check

	stages   stage.Plan
	settings Settings
	note     func(stage int, text string)
	found    func(Finding)

	mu     sync.Mutex
	states []judged
}

// judged is what a judge knows of one stage.
type judged struct {
	rows    map[int]int64 // by task
	total   int64
	ended   int
	decided bool
	// hot has how many rows each suspect key is known to have.
	hot map[uint64]float64
}

// NewJudge returns a judge that tells note what it changes, and found what needs
// a new plan. Neither may block.
func NewJudge(stages stage.Plan, situation Situation, note func(stage int, text string), found func(Finding)) *Judge {
	j := &Judge{
		Checks: Checks(stages, situation), stages: stages, settings: situation.Settings, note: note, found: found,
	}
	for range stages {
		j.states = append(j.states, judged{rows: map[int]int64{}, hot: map[uint64]float64{}})
	}
	return j
}

// Count takes in a tally. Once for each stage that holds rows, it returns the verdict.
func (j *Judge) Count(t Tally) (verdict Verdict, reached bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	check, state := j.Checks[t.Stage], &j.states[t.Stage]
	if state.decided {
		return Verdict{}, false
	}
	state.total += t.Rows - state.rows[t.Task]
	state.rows[t.Task] = t.Rows
	if t.Ended {
		state.ended++
	}
	over := t.Released || state.total > check.Rows
	state.decided = over || state.ended == j.stages[t.Stage].Tasks
	switch {
	case !state.decided:
		return Verdict{}, false
	case check.Kind == ToShuffle:
		j.found(Finding{Join: check.Join, Shuffle: true, Reason: "to shuffle a join whose broadcast had " +
			j.compared(t.Stage, state.total) + ", and was still growing"})
		return Verdict{}, false
	case over:
		return Verdict{Stage: t.Stage}, true
	}
	return j.change(t.Stage, state.total), true
}

// change returns the verdict on a stage that has ended with few rows.
func (j *Judge) change(stage int, rows int64) Verdict {
	if j.Checks[stage].Kind == ToBroadcast {
		j.note(stage, "broadcast instead of shuffled, as it had "+j.compared(stage, rows))
		return Verdict{Stage: stage, Broadcast: true}
	}
	planned := j.stages[stage].Output.Partitions
	consumers := int(max(1, min((rows+RowsPerTask-1)/RowsPerTask, int64(planned-1))))
	j.note(stage, fmt.Sprintf("shuffled to %d of %d tasks, as it had %s", consumers, planned, j.compared(stage, rows)))
	return Verdict{Stage: stage, Consumers: consumers}
}

func (j *Judge) compared(stage int, rows int64) string {
	return fmt.Sprintf("%s (expected %.0f)", Counted(int(rows), "row"), j.stages[stage].Root.Meta().Estimate)
}

// Counted writes a number with its noun, for notes.
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Examine takes in a sample of a stage's keys, which a [Sampler] has found suspect.
func (j *Judge) Examine(stage int, sample Sample) {
	j.mu.Lock()
	defer j.mu.Unlock()
	check, s, hot := j.Checks[stage], j.stages[stage], j.states[stage].hot
	hash, share := sample.commonest()
	hot[hash] += share * sample.Rows
	// In sorted rows any key looks hot for a while, so it must show that it matters to the whole.
	const leastRows, partOfShare = 1 << 14, 4
	expected := s.Root.Meta().Estimate
	fairShare := expected * float64(s.Output.PerConsumer) / float64(s.Output.Partitions)
	if j.settings.Skew == Always || hot[hash] >= max(leastRows, fairShare/partOfShare) {
		sample.Rows = max(sample.Rows*float64(s.Tasks), expected)
		j.found(Finding{Join: check.Join, Keys: sample, Left: check.Left,
			Reason: fmt.Sprintf("to spread a key that had %.0f%% of a join's input", 100*share)})
	}
}
