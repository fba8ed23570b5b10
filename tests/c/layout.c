/* The standard's layouts on 64-bit Linux. A change here breaks programs that are already built. */
#include <arm.h>
#include <arm4.h>
#include <arm_ext.h>
#include <stddef.h>

#define SIZE(type, size, align) \
    _Static_assert(sizeof(arm_##type##_t) == size && _Alignof(arm_##type##_t) == align, #type)
#define FIELD(type, field, offset, size)                           \
    _Static_assert(offsetof(arm_##type##_t, field) == offset       \
                   && sizeof ((arm_##type##_t *)0)->field == size, #type "." #field)

SIZE(user_data1, 256, 8);
FIELD(user_data1, format, 0, 4);
FIELD(user_data1, flags, 4, 4);
FIELD(user_data1, metric, 8, 48);
FIELD(user_data1, metric[5], 48, 8);
FIELD(user_data1, string32, 56, 32);
FIELD(user_data1, correlator, 88, 168);
FIELD(user_data1, correlator.length, 88, 2);

SIZE(user_metric, 8, 8);
FIELD(user_metric, cntrdivr32.divisor, 4, 4);
FIELD(user_metric, gaugedivr32.divisor, 4, 4);

SIZE(user_data2, 1024, 4);
FIELD(user_data2, string1020, 4, 1020);

SIZE(user_data101, 344, 4);
FIELD(user_data101, flags, 4, 4);
FIELD(user_data101, meta[0].type, 8, 4);
FIELD(user_data101, meta[0].name, 12, 44);
FIELD(user_data101, meta[6], 296, 48);

SIZE(id, 16, 8);
FIELD(id, id_u, 0, 16);

SIZE(correlator, 512, 1);
FIELD(correlator, opaque, 0, 512);

SIZE(property, 16, 8);
FIELD(property, name, 0, 8);
FIELD(property, value, 8, 8);

SIZE(metric_cntrdivr32, 8, 4);
FIELD(metric_cntrdivr32, counter, 0, 4);
FIELD(metric_cntrdivr32, divisor, 4, 4);

SIZE(metric_gaugedivr32, 8, 4);
FIELD(metric_gaugedivr32, gauge, 0, 4);
FIELD(metric_gaugedivr32, divisor, 4, 4);

SIZE(metric, 16, 8);
FIELD(metric, slot, 0, 1);
FIELD(metric, format, 1, 1);
FIELD(metric, usage, 2, 2);
FIELD(metric, valid, 4, 4);
FIELD(metric, metric_u, 8, 8);

SIZE(metric_binding, 24, 8);
FIELD(metric_binding, slot, 0, 1);
FIELD(metric_binding, id, 8, 16);

SIZE(subbuffer, 4, 4);
FIELD(subbuffer, format, 0, 4);

SIZE(buffer4, 16, 8);
FIELD(buffer4, count, 0, 4);
FIELD(buffer4, subbuffer_array, 8, 8);

_Static_assert(ARM_SUBBUFFER_USER == 3, "user");
SIZE(subbuffer_user, 40, 8);
FIELD(subbuffer_user, name, 8, 8);
FIELD(subbuffer_user, id_valid, 16, 4);
FIELD(subbuffer_user, id, 24, 16);

_Static_assert(ARM_SUBBUFFER_ARRIVAL_TIME == 4, "arrival_time");
SIZE(subbuffer_arrival_time, 16, 8);
FIELD(subbuffer_arrival_time, opaque_time, 8, 8);

_Static_assert(ARM_SUBBUFFER_METRIC_VALUES == 5, "metric_values");
SIZE(subbuffer_metric_values, 16, 8);
FIELD(subbuffer_metric_values, count, 4, 4);
FIELD(subbuffer_metric_values, metric_value_array, 8, 8);

_Static_assert(ARM_SUBBUFFER_SYSTEM_ADDRESS == 6, "system_address");
SIZE(subbuffer_system_address, 40, 8);
FIELD(subbuffer_system_address, address_format, 4, 2);
FIELD(subbuffer_system_address, address_length, 6, 2);
FIELD(subbuffer_system_address, address, 8, 8);
FIELD(subbuffer_system_address, id_valid, 16, 4);
FIELD(subbuffer_system_address, id, 24, 16);

_Static_assert(ARM_SUBBUFFER_DIAG_DETAIL == 7, "diag_detail");
SIZE(subbuffer_diag_detail, 16, 8);
FIELD(subbuffer_diag_detail, diag_detail, 8, 8);

_Static_assert(ARM_SUBBUFFER_APP_IDENTITY == 102, "app_identity");
SIZE(subbuffer_app_identity, 32, 8);
FIELD(subbuffer_app_identity, identity_property_count, 4, 4);
FIELD(subbuffer_app_identity, identity_property_array, 8, 8);
FIELD(subbuffer_app_identity, context_name_count, 16, 4);
FIELD(subbuffer_app_identity, context_name_array, 24, 8);

_Static_assert(ARM_SUBBUFFER_APP_CONTEXT == 103, "app_context");
SIZE(subbuffer_app_context, 16, 8);
FIELD(subbuffer_app_context, context_value_count, 4, 4);
FIELD(subbuffer_app_context, context_value_array, 8, 8);

_Static_assert(ARM_SUBBUFFER_TRAN_IDENTITY == 104, "tran_identity");
SIZE(subbuffer_tran_identity, 40, 8);
FIELD(subbuffer_tran_identity, uri, 32, 8);

_Static_assert(ARM_SUBBUFFER_TRAN_CONTEXT == 105, "tran_context");
SIZE(subbuffer_tran_context, 24, 8);
FIELD(subbuffer_tran_context, uri, 16, 8);

_Static_assert(ARM_SUBBUFFER_METRIC_BINDINGS == 106, "metric_bindings");
SIZE(subbuffer_metric_bindings, 16, 8);
FIELD(subbuffer_metric_bindings, count, 4, 4);
FIELD(subbuffer_metric_bindings, metric_binding_array, 8, 8);

_Static_assert(ARM_SUBBUFFER_CHARSET == 107, "charset");
SIZE(subbuffer_charset, 12, 4);
FIELD(subbuffer_charset, charset, 4, 4);
FIELD(subbuffer_charset, flags, 8, 4);

SIZE(message_buffer, 766, 1);

SIZE(attribute, 24, 8);
FIELD(attribute, kind, 4, 4);
FIELD(attribute, label, 8, 8);
FIELD(attribute, number, 16, 8);
