#include "backend/assembler.h"

#if defined(__x86_64__)

#include <xbyak/xbyak.h>

#include <iterator>

namespace {

using Xbyak::Xmm;

/* Writes into the caller's pages, and leaves their protection alone. */
class Encoder final : public Xbyak::CodeGenerator {
  public:
    Encoder(const Assembly &assembly, void *bytes, size_t room)
        : CodeGenerator(room, bytes), wide(assembly.wide) {
        for (const Xbyak::Reg64 &base : bases) /* an odd number, which aligns the stack */
            push(base);
        mov(bases[IN_FRAME], rdi);
        mov(bases[IN_SCRATCH], rsi);
        mov(bases[IN_THETA], rdx);
        mov(bases[IN_LITERALS], reinterpret_cast<uintptr_t>(assembly.literals));
        mov(bases[IN_REGISTER], reinterpret_cast<uintptr_t>(assembly.function));
        for (const MachineInstruction *in = assembly.code; in != assembly.code + assembly.length;
             in++)
            if (in->op >= MACHINE_LOAD)
                transfer(*in);
            else if (in->b.region == IN_REGISTER)
                compute(*in, vector(in->b.at));
            else
                compute(*in, place(in->b));
        if (wide) vzeroupper();
        for (size_t i = std::size(bases); i-- > 0;)
            pop(bases[i]);
        ret();
    }

  private:
    /* By region; the first holds the function. A call keeps them all. */
    const Xbyak::Reg64 bases[IN_LITERALS + 1] = {r13, rbx, rbp, r15, r14};
    const bool wide;

    Xmm vector(int id) const {
        return wide ? Xbyak::Ymm(id) : Xmm(id);
    }

    Xbyak::Address place(Operand operand) const {
        return ptr[bases[operand.region] + operand.at];
    }

    void compute(const MachineInstruction &in, const Xbyak::Operand &b) {
        const Xmm to = vector(in.to), a = vector(in.a);
        switch (in.op) {
        case MACHINE_ADD: return wide ? vaddpd(to, a, b) : vaddsd(to, a, b);
        case MACHINE_MUL: return wide ? vmulpd(to, a, b) : vmulsd(to, a, b);
        case MACHINE_SUB: return wide ? vsubpd(to, a, b) : vsubsd(to, a, b);
        case MACHINE_DIV: return wide ? vdivpd(to, a, b) : vdivsd(to, a, b);
        case MACHINE_MIN: return wide ? vminpd(to, a, b) : vminsd(to, a, b);
        case MACHINE_MAX: return wide ? vmaxpd(to, a, b) : vmaxsd(to, a, b);
        case MACHINE_SQRT: return wide ? vsqrtpd(to, b) : vsqrtsd(to, a, b);
        case MACHINE_LESS: return wide ? vcmpltpd(to, a, b) : vcmpltsd(to, a, b);
        case MACHINE_AT_MOST: return wide ? vcmplepd(to, a, b) : vcmplesd(to, a, b);
        case MACHINE_UNEQUAL: return wide ? vcmpneqpd(to, a, b) : vcmpneqsd(to, a, b);
        case MACHINE_MUL_ADD: return wide ? vfmadd231pd(to, a, b) : vfmadd231sd(to, a, b);
        case MACHINE_MUL_SUB: return wide ? vfnmadd231pd(to, a, b) : vfnmadd231sd(to, a, b);
        case MACHINE_AND: return vandpd(to, a, b);
        default: return vblendvpd(to, a, b, vector(in.mask));
        }
    }

    void transfer(const MachineInstruction &in) {
        const Xmm to = vector(in.to);
        if (in.op == MACHINE_CALL) {
            mov(rdi, reinterpret_cast<uintptr_t>(in.argument));
            if (!wide) mov(rsi, bases[IN_FRAME]), mov(rdx, bases[IN_THETA]);
            call(bases[IN_REGISTER]);
        } else if (in.op == MACHINE_STORE) {
            wide ? vmovupd(place(in.b), to) : vmovsd(place(in.b), to);
        } else if (in.b.region == IN_REGISTER) {
            if (in.b.at != in.to) vmovapd(to, vector(in.b.at));
        } else if (wide && in.b.region >= IN_THETA) {
            vbroadcastsd(Xbyak::Ymm(in.to), place(in.b));
        } else {
            wide ? vmovupd(to, place(in.b)) : vmovsd(to, place(in.b));
        }
    }
};

} // namespace

bool assemble(const Assembly *assembly, void *bytes, size_t room) try {
    const Encoder encoder(*assembly, bytes, room);
    return true;
} catch (const std::exception &) {
    return false;
}

#endif
