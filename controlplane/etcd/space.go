package etcd

import (
	"context"
	"errors"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Below this, defragmenting frees too little to be worth the pause.
const leastWaste = 32 << 20

// Space is how large the largest member's database is, in bytes.
type Space struct {
	Size, InUse int64
	// Full is set while etcd refuses writes.
	Full bool
}

// Maintain defragments a member that is mostly waste, and lifts the quota alarm once there is room again. The
// API server compacts every five minutes by itself.
func (c *Client) Maintain(ctx context.Context, quota int64) (space Space, err error) {
	ctx, cancel := context.WithTimeout(ctx, defragTimeout)
	defer cancel()
	quick, cancelQuick := context.WithTimeout(ctx, requestTimeout)
	defer cancelQuick()
	alarms, err := c.AlarmList(quick)
	if err != nil {
		return Space{}, err
	}
	full := slices.DeleteFunc(alarms.Alarms, func(alarm *etcdserverpb.AlarmMember) bool {
		return alarm.Alarm != etcdserverpb.AlarmType_NOSPACE
	})
	space.Full = len(full) > 0
	if space.Full {
		// The API server cannot compact now, since it begins that with a write.
		physically := clientv3.WithCompactPhysical()
		if _, err := c.Compact(ctx, alarms.Header.Revision, physically); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return space, err
		}
	}
	paused := false
	for _, address := range c.Endpoints() {
		status, err := c.Status(ctx, address)
		if err != nil {
			return space, err
		}
		waste := status.DbSize - status.DbSizeInUse
		if space.Full && waste > quota/10 || !paused && waste > max(leastWaste, status.DbSize/2) {
			if _, err := c.Defragment(ctx, address); err != nil {
				return space, err
			}
			status.DbSize, paused = status.DbSizeInUse, true
		}
		space.Size, space.InUse = max(space.Size, status.DbSize), max(space.InUse, status.DbSizeInUse)
	}
	if space.Size > quota/10*9 {
		return space, nil
	}
	for _, alarm := range full {
		if _, err := c.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
			return space, err
		}
	}
	space.Full = false
	return space, nil
}
