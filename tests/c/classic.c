/* A program written for the classic arm.h, in C89 that is also C++. */
#include <arm.h>

int main(void)
{
    static arm_ptr_t application[] = "classic", user[] = "*", name[] = "work";
    static arm_user_data2_t note = {ARM_Format2, "halfway"};
    arm_flag_t flags = 0;
    arm_data_t *none = 0;
    arm_data_sz_t size = sizeof note;
    arm_status_t status = ARM_FAILED;
    arm_ret_stat_t (*stop)(arm_start_handle_t, arm_status_t, arm_flag_t, arm_data_t *, arm_data_sz_t)
        = arm_stop;

    arm_appl_id_t appl_id = arm_init(application, user, flags, none, 0);
    arm_tran_id_t tran_id = arm_getid(appl_id, name, name, flags, none, 0);
    arm_start_handle_t handle = arm_start(tran_id, flags, none, 0);
    arm_ret_stat_t result = arm_update(handle, flags, (arm_data_t *)&note, size);
    return result || stop(handle, status, flags, none, 0) || arm_end(appl_id, flags, none, 0);
}
