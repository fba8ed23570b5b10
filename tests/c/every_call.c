/* Calls each function once, in C89 that is also C++. It exits with 0 if all saw success. */
#include <arm.h>
#include <arm4.h>
#include <arm_ext.h>

#ifdef IGNORE_RESULTS
#define OK(call) call
#else
#define OK(call) if ((call) != 0) return 1
#endif

int main(void)
{
    arm_int32_t owner = arm_init("every call", "*", 0, 0, 0), handle, child, root;
    arm_int32_t work = arm_getid(owner, "work", 0, 0, 0, 0);
    arm_attribute_t attribute = ARM_QUANTITY(0, 1);
    arm_user_data1_t data;
    arm_id_t app, id, metric;
    arm_app_start_handle_t instance;
    arm_tran_start_handle_t started;
    arm_tran_block_handle_t block;
    arm_arrival_time_t arrived;
    arm_correlator_t current, generated;
    arm_correlator_length_t length, generated_length;
    arm_boolean_t traced, supported;
    arm_message_buffer_t message;
    char header[ARM_TRACEPARENT_SIZE];

    data.format = ARM_Format1;
    data.flags[0] = ARM_CorrReq_f | ARM_CorrGen_f;
    data.correlator.length = 1;
    handle = arm_start(work, 0, (char *)&data, sizeof data);
    child = arm_start_child(work, handle);
    root = arm_start_root(work);
    OK(arm_traceparent(handle, 0, header));
    OK(arm_update(handle, 0, 0, 0));
    OK(arm_set_quantity(handle, "bytes", 1));
    OK(arm_set_label(handle, "client", "c1"));
    OK(arm_stop(handle, ARM_GOOD, 0, 0, 0));
    attribute = ARM_LABEL_BYTES(arm_key("client"), "c1", sizeof "c1" - 1);
    attribute = ARM_QUANTITY(arm_key("bytes"), sizeof data);
    OK(arm_stop_with(arm_start_with(work, ARM_PARENT_NONE, &attribute, 1), ARM_GOOD, &attribute, 1));
    OK(arm_flush());
    OK(arm_end(owner, 0, 0, 0));

    OK(arm_register_application("every call", ARM_ID_NONE, ARM_FLAG_NONE, ARM_BUF4_NONE, &app));
    OK(arm_register_metric(&app, "bytes", 1, 0, ARM_STRING_NONE, 0, 0, 0, &metric));
    OK(arm_register_transaction(&app, "work", 0, 0, 0, &id));
    OK(arm_start_application(&app, 0, 0, 0, 0, &instance));
    OK(arm_get_arrival_time(&arrived));
    OK(arm_start_transaction(instance, &id, ARM_CORR_NONE, 0, 0, &started, &current));
    OK(arm_bind_thread(started, 0, 0));
    OK(arm_block_transaction(started, 0, 0, &block));
    OK(arm_unblock_transaction(started, block, 0, 0));
    OK(arm_unbind_thread(started, 0, 0));
    OK(arm_update_transaction(started, 0, 0));
    OK(arm_stop_transaction(started, ARM_STATUS_GOOD, 0, 0));
    OK(arm_discard_transaction(started, 0, 0));
    OK(arm_generate_correlator(instance, &id, &current, 0, 0, &generated));
    OK(arm_report_transaction(instance, &id, 0, 1, ARM_USE_CURRENT_TIME, 0, &generated, 0, 0));
    OK(arm_get_correlator_length(&current, &length));
    OK(arm_get_correlator_length(&generated, &generated_length));
    OK(arm_get_correlator_flags(&current, ARM_CORR_FLAGNUM_APP_TRACE, &traced));
    OK(arm_is_charset_supported(ARM_CHARSET_UTF8, &supported));
    OK(arm_get_error_message(ARM_CHARSET_UTF8, 0, message));
    OK(arm_stop_application(instance, 0, 0));
    OK(arm_destroy_application(&app, 0, 0));

    return !(owner > 0 && work > 0 && handle > 0 && child > 0 && root > 0 && attribute.key > 0
             && data.flags[0] == ARM_CorrReq_f && data.correlator.length == 0
             && app.id_u.uint64[0] && id.id_u.uint64[1] && metric.id_u.uint64[0]
             && instance > 0 && started > 0 && block > 0 && arrived > 0
             && !(current.opaque[0] | current.opaque[1] | generated.opaque[0] | generated.opaque[1])
             && length == 0 && generated_length == 0 && !traced && supported && !message[0]
             && !header[0]);
}
