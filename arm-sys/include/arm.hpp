/*
 * A guard for C++17 that stops a transaction at the end of its scope. The rules of arm.h hold here
 * too, and nothing throws.
 */
#ifndef ARM_HPP_INCLUDED
#define ARM_HPP_INCLUDED

#include <exception>

#include "arm_ext.h"

namespace arm {

class Transaction {
public:
    /* Starts one of a class from arm_getid. The parent is as in arm_start_with. */
    explicit Transaction(arm_int32_t tran_id, int64_t parent_handle = ARM_PARENT_INFERRED) noexcept
        : handle_(arm_start_with(tran_id, parent_handle, nullptr, 0))
    {
    }

    /* From here on the new guard's scope counts, which may be on another thread. */
    Transaction(Transaction &&other) noexcept : handle_(other.handle_), status_(other.status_)
    {
        other.handle_ = ARM_PARENT_NONE;
    }

    Transaction(const Transaction &) = delete;
    Transaction &operator=(const Transaction &) = delete;

    /* Stops it as failed if an exception is leaving its scope, and otherwise as set_status said. */
    ~Transaction() { stop(std::uncaught_exceptions() > exceptions_ ? ARM_FAILED : status_); }

    /* Stops it now. Later calls do nothing. */
    void stop(arm_int32_t status) noexcept
    {
        if (handle_ > 0)
            arm_stop(handle_, status, 0, nullptr, 0);
        handle_ = ARM_PARENT_NONE;
    }

    /* The status for the end of the scope, which is ARM_GOOD at first. */
    void set_status(arm_int32_t status) noexcept { status_ = status; }

    void label(const char *key, const char *value) const noexcept
    {
        arm_set_label(handle_, key, value);
    }

    void quantity(const char *key, int64_t value) const noexcept
    {
        arm_set_quantity(handle_, key, value);
    }

    /* For the C calls, and as a parent. It is negative after the stop. */
    arm_int32_t handle() const noexcept { return handle_; }

private:
    arm_int32_t handle_;
    arm_int32_t status_ = ARM_GOOD;
    /* Those that were under way already, as in a destructor during unwinding, are not its own. */
    int exceptions_ = std::uncaught_exceptions();
};

} /* namespace arm */

#endif
