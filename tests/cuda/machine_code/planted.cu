// Kernels that break each kind of rule, to show that check.py finds it.

// every scalar_kernel has LDG\S*\.128
// fault: scalar_kernel lacks LDG
__global__ void scalar_kernel(float* to, const float* from) { to[threadIdx.x] = from[threadIdx.x]; }

// fault: stack_kernel has LDL
// fault: stack_kernel has STL
__global__ void stack_kernel(float* data, unsigned position) {
  float own[256];
  for (int k = 0; k < 256; ++k) own[k] = data[k * position];
  data[0] = own[position % 256];
}

// fault: global_atomic_kernel has RED
__global__ void global_atomic_kernel(float* total, const float* from) { atomicAdd(total, from[threadIdx.x]); }

// fault: shared_atomic_kernel has ATOMS
__global__ void shared_atomic_kernel(float* data) {
  extern __shared__ float totals[];
  atomicAdd(totals + threadIdx.x % 4, data[threadIdx.x]);
  __syncthreads();
  data[threadIdx.x] = totals[0];
}

// fault with -arch=sm_90: clamp_kernel has VIMNMX.RELU
__global__ void clamp_kernel(int* data) { data[0] = max(min(data[1], 8), 0); }

// every absent_kernel has EXIT
// fault: there is no absent_kernel
