/* Enqueues commands whose order is known. The comments number them, and give those that each directly follows. */
#include "../../../internal/e2e/testdata/common.h"

static struct world w;

static void launch(cl_command_queue queue, cl_event *after, cl_event *done) {
  const size_t one = 1;
  CHECK(clEnqueueNDRangeKernel(queue, w.kernel, 1, NULL, &one, NULL, after ? 1 : 0, after, done));
}

int main(void) {
  w = world(0);
  cl_command_queue ordered = w.queue;
  cl_command_queue loose =
      MAKE(clCreateCommandQueue(w.context, w.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &made));
  cl_event first, third, last;
  int total;

  launch(ordered, NULL, &first);                             /* 0 */
  launch(ordered, NULL, NULL);                               /* 1: 0 */
  launch(loose, &first, NULL);                               /* 2: 0 */
  launch(loose, NULL, &third);                               /* 3 */
  CHECK(clEnqueueBarrierWithWaitList(loose, 0, NULL, NULL)); /* 4: 2 and 3 */
  launch(loose, NULL, NULL);                                 /* 5: 4 */
  launch(loose, NULL, &last);                                /* 6: 4 */
  launch(ordered, &third, NULL);                             /* 7: 1 and 3 */
  CHECK(clFlush(ordered));
  CHECK(clWaitForEvents(1, &last));
  CHECK(clEnqueueReadBuffer(ordered, w.total, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL)); /* 8: 6 and 7 */
  CHECK(clFinish(loose));
  launch(loose, NULL, NULL); /* 9: 5 and 8 */
  CHECK(clFinish(loose));
  return 0;
}
