/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
#include "batch.h"

#include <string.h>

void horus_batch_deliver(const HorusBatch *batch, struct nyx_payload *payload)
{
    const HorusBatchInput *input = &batch->inputs[batch->next];

    payload->size = input->length;
    memcpy(payload->data, batch->data + input->offset, input->length);
}

bool horus_batch_settle(HorusBatch *batch, enum nyx_result result,
                        const HorusCoverage *coverage, const uint8_t *seen)
{
    HorusBatchInput *input = &batch->inputs[batch->next++];

    if (result == NYX_RESULT_SUCCESS || result == NYX_RESULT_STARVED) {
        batch->noteworthy = horus_check_novelty(coverage, seen, &input->path);
    } else {
        input->path = 0;
        batch->noteworthy = true;
    }
    return !batch->noteworthy && batch->next < batch->count;
}
