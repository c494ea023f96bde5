package execution

import (
	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/plan"
)

// cacheableSplit is a split that a node reads faster the second time.
type cacheableSplit interface {
	// Affinity is the same for splits of the same data in any query. It is empty
	// if no node would cache the data.
	Affinity() string
}

// splitQueues holds the splits that are yet to be dealt.
//
// A cacheable split waits for its home node, which rendezvous hashing chooses. So
// all coordinators agree on it without being told what each node has cached, and
// a node that joins or leaves moves few splits. A task with none left steals.
type splitQueues struct {
	nodes []string       // the name of each task's node
	homes [][]plan.Split // by task
	other []plan.Split   // those that any node reads as fast
	count int
}

func newSplitQueues(nodes []string) splitQueues {
	return splitQueues{nodes: nodes, homes: make([][]plan.Split, len(nodes))}
}

func (q *splitQueues) add(splits []plan.Split) {
	q.count += len(splits)
	// Hashing alone would leave a few splits so uneven that many were stolen.
	share := (q.count + len(q.nodes) - 1) / len(q.nodes)
	capacity := share + share/8
	for _, split := range splits {
		cacheable, ok := split.(cacheableSplit)
		if !ok || cacheable.Affinity() == "" {
			q.other = append(q.other, split)
			continue
		}
		task := q.homeOf(cacheable.Affinity(), capacity)
		q.homes[task] = append(q.homes[task], split)
	}
}

// homeOf returns the task that scores highest for a key, among those that have room.
func (q *splitQueues) homeOf(key string, capacity int) (home int) {
	seed := xxh3.HashString(key)
	var best uint64
	for task, node := range q.nodes {
		score := xxh3.HashStringSeed(node, seed)
		if score >= best && len(q.homes[task]) < capacity {
			home, best = task, score
		}
	}
	return home
}

// takeOwn removes up to n of the splits that a task reads as fast as any other.
func (q *splitQueues) takeOwn(task, n int) (taken []plan.Split) {
	queue := &q.homes[task]
	if len(*queue) == 0 {
		queue = &q.other
	}
	n = min(n, len(*queue))
	taken, *queue = (*queue)[:n:n], (*queue)[n:]
	q.count -= n
	return taken
}

// take removes up to n splits for a task. If it has none of its own, it steals from
// the end of the longest queue, so that the same splits are stolen the next time.
func (q *splitQueues) take(task, n int) []plan.Split {
	if own := q.takeOwn(task, n); len(own) > 0 {
		return own
	}
	victim := &q.homes[0]
	for i := range q.homes {
		if len(q.homes[i]) > len(*victim) {
			victim = &q.homes[i]
		}
	}
	left := len(*victim) - min(n, (len(*victim)+1)/2)
	stolen := (*victim)[left:]
	*victim = (*victim)[:left:left]
	q.count -= len(stolen)
	return stolen
}

// nodeNames returns the names of some of an execution's nodes.
func (a *assignment) nodeNames(nodes []int) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = a.Nodes[node].Name
	}
	return names
}
