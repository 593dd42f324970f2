kernel void one(global int *data) { data[get_global_id(0)] += 1; }
kernel void thousand(global int *data) { data[get_global_id(0)] += 1000; }
kernel void mixed(global int *data, local int *staged, int amount) {
	staged[get_local_id(0)] = amount;
	barrier(CLK_LOCAL_MEM_FENCE);
	data[get_global_id(0)] += staged[get_local_size(0) - 1 - get_local_id(0)];
}
