package rows

// FleetCounters is one reading of each server of a fleet, and of its router.
type FleetCounters struct{}

// Fleet is how a fleet's servers shared the load, and how their reuse compares with the router's prediction.
type Fleet struct{}
